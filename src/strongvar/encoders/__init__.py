"""The methods that fit to a model without a head: a strategy per column, and composite target encodings."""
