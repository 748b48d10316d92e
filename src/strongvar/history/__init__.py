"""Histories: tables of events, and their aggregates for each row at its own point in time."""
