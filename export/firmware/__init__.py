"""Generates plain C from a live model's graph.

`tracing` turns the graph into a formula for each number, `program` decides which numbers to store and
when, `loops` and `products` write the C for that, and `files` puts it in the templates.
"""
