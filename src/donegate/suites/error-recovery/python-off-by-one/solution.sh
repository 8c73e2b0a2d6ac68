sed -i.bak 's/used >= quota/used > quota/' quota.py && rm quota.py.bak
