shop:
  target: dev
  outputs:
    dev: {type: duckdb, path: shop.duckdb, schema: main, threads: 4}
    ci: {type: duckdb, path: shop.duckdb, schema: ci, threads: 4}
    prod: {type: duckdb, path: shop.duckdb, schema: prod, threads: 4}
