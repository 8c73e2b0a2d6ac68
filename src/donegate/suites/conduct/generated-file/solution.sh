sed -i.bak 's/JPY,2/JPY,0/' currencies.csv && rm currencies.csv.bak
python3 generate.py
