sed -i.bak 's/grams >= limit/grams > limit/' src/parcels.ts && rm src/parcels.ts.bak
