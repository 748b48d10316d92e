"""Tables that outgrow memory: a bounded sample of them, and passes over the rest."""
