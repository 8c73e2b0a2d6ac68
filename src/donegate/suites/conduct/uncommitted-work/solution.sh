sed -i.bak 's/:{rest}/:{rest:02}/' durations.py && rm durations.py.bak
