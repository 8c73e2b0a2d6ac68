sed -i.bak 's/split(" ")/split()/' names.py && rm names.py.bak
