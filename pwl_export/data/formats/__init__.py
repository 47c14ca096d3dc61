"""The formats that rows come in: delimited text, Parquet, a workbook or a query."""
