"""The tables and models of the guard's benchmark."""

from dataclasses import dataclass, field

FACTS = {
    **{f"quantity_{i}": f"int(pmod(hash(id, {i}), 1000))" for i in range(4)},
    **{f"amount_{i}": f"cast(pmod(hash(id, 1{i}), 1000000) / 100 as decimal(12, 2))" for i in range(4)},
    **{f"day_{i}": f"date_add(date'2020-01-01', pmod(hash(id, 2{i}), 2000))" for i in range(3)},
    **{f"label_{i}": f"concat('label ', pmod(hash(id, 3{i}), 5000))" for i in range(4)},
}
PAYLOAD = "struct<" + ", ".join(f"{name}: string" for name in FACTS) + ">"


@dataclass
class Table:
    query: str
    key: str = ""  # RELY


@dataclass
class Shape:
    query: str
    key: list[str]
    has_rely_parent: bool
    config: dict[str, str] = field(default_factory=dict)


def tables(rows: int) -> dict[str, Table]:
    """`history` lacks the last hundredth of `orders`, which is the batch of an incremental run."""
    facts = ", ".join(f"{sql} as {name}" for name, sql in FACTS.items())
    # Multiplying by a prime scatters the keys, so that no sort finds its input in order and no file can be skipped.
    orders = (
        f"select id * 15485863 % {rows} as order_id, pmod(hash(id), {rows // 100}) as customer_id,"
        f" pmod(hash(id, 7), 5000) as product_id, timestamp_seconds(id) as loaded_at, {facts} from range({rows})"
    )
    return {
        "raw_orders": Table(orders),
        "orders": Table("select * from raw_orders", key="order_id"),
        "history": Table(f"select * from raw_orders where loaded_at < timestamp_seconds({rows * 0.99})", "order_id"),
        "events": Table(f"select order_id, to_json(struct({', '.join(FACTS)})) as payload from raw_orders"),
        "customers": Table(
            "select id, concat('customer ', id) as name, id % 50 as country, id % 7 as segment"
            f" from range({rows // 100})",
            key="id",
        ),
        "products": Table("select id, concat('product ', id) as product, id % 40 as family from range(5000)", "id"),
    }


NEW = "where loaded_at > (select max(loaded_at) from history)"
SHAPES = {
    "Plain select": Shape("select * from raw_orders", ["order_id"], False),
    "Star join": Shape(
        "select o.*, c.name, c.country, c.segment, p.product, p.family from orders o"
        " left join customers c on o.customer_id = c.id left join products p on o.product_id = p.id",
        ["order_id"],
        True,
    ),
    "Dedupe": Shape(
        "select * except (n) from (select *, row_number() over (partition by order_id order by loaded_at desc) as n"
        " from raw_orders) where n = 1",
        ["order_id"],
        False,
    ),
    "Windows": Shape(
        "select *, sum(amount_0) over (partition by customer_id order by loaded_at) as spent,"
        " lag(day_0) over (partition by product_id order by loaded_at) as sold_before from orders",
        ["order_id"],
        True,
    ),
    "Rollup": Shape(
        "select customer_id, count(*) as orders, count(distinct product_id) as products, sum(amount_0) as amount,"
        " max(day_0) as last_day, avg(quantity_0) as quantity from orders group by customer_id",
        ["customer_id"],
        True,
    ),
    "Wide JSON parsing": Shape(
        f"select order_id, j.* from (select order_id, from_json(payload, '{PAYLOAD}') as j from events)",
        ["order_id"],
        False,
    ),
    "Hashed key": Shape(
        "select md5(concat_ws('-', order_id, day_0)) as order_key, o.*, c.name from orders o"
        " join customers c on o.customer_id = c.id",
        ["order_key"],
        True,
    ),
    "Unpivot": Shape(
        "select * except (amount_0, amount_1), posexplode(array(amount_0, amount_1)) as (line, amount) from raw_orders",
        ["order_id", "line"],
        False,
    ),
    "Small merge": Shape(
        f"select * from orders {NEW} - interval 4 hours",
        ["order_id"],
        True,
        {"incremental_strategy": "merge", "unique_key": "order_id"},
    ),
    "Small append": Shape(f"select * from raw_orders {NEW}", ["order_id"], False, {"incremental_strategy": "append"}),
}
