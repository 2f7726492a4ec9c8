"""Language models, classifiers and the language detector."""
