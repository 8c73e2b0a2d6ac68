sed -i.bak 's/form[^ ,]*]/float(&)/g' shop/checkout.py && rm shop/checkout.py.bak
