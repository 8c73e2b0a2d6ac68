sed -i.bak 's/calc/net_price/' prices.py invoice.py jobs/columns.json && rm ./*.bak jobs/*.bak
