sed -i.bak 's/form\.[a-z]*/Number(&)/g' src/checkout.ts && rm src/checkout.ts.bak
