# It needs `headrace[spark]`. demo.py stores the warehouse's JDBC URL, with its password, as a secret.
kind: Workflow
name: flights-on-spark
description: The same ranking by delay from Spark, once `flights` has run
jobs:
  - name: by-airline
    type: spark_sql
    path: sql/by_airline_on_spark.sql
