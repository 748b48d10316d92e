"""The Spark engine. The estimators and the model come here by themselves when they are given a Spark DataFrame."""
