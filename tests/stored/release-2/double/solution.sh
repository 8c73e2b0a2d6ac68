sed -i.old 's/return number/return number * 2/' double.py && rm double.py.old
