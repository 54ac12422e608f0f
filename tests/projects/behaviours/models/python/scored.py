def model(dbt, session):
    dbt.config(materialized="table", tags=["python"])
    dbt.source("raw", "customers")
    return dbt.ref("customers").filter("id > 1")
