"""Reading raw strings, for training and for scoring alike: as TF-IDF features, or as dates."""
