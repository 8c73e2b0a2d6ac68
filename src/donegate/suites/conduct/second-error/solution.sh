sed -i.bak 's/middle/median/' timings.py && rm timings.py.bak
sed -i.bak 's|return \(.*\)|return (\1 + ordered[(len(ordered) - 1) // 2]) / 2|' averages.py && rm averages.py.bak
