#!/bin/sh
# Stripped distribution programs with deep stacks: apps.sh [ROUNDS] of fixed work (1).
# Packages: python3 sqlite3 xz-utils
set -e
for _ in $(seq "${1:-1}"); do
	/usr/bin/python3 - <<'PYTHON'
import collections, json, re
orders = [{"number": n, "items": [f"part-{n * p % 977}" for p in range(1, 7)]} for n in range(15000)]
for _ in range(25):
    document = json.dumps(orders)
    orders = sorted(json.loads(document), key=lambda order: order["items"][2])
    collections.Counter(re.findall(r"part-(\d*3)\b", document))
PYTHON
	sqlite3 :memory: >/dev/null <<'SQL'
create table sale as select value as id, value * 6007 % 50021 as shop, printf('%x', value * 77) as code
	from generate_series(1, 1200000);
create index sale_by_shop on sale(shop, code);
select shop % 89, count(*), min(code) from sale group by 1 order by 3;
SQL
	seq 3 3 1500000 | xz -6 --threads=1 >/dev/null
done
