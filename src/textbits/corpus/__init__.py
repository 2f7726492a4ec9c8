"""Files and columns become batches of documents."""
