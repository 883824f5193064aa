"""The same job tuned by an expert, with pyarrow and, through the model's class, intelex."""

import sys

import joblib
import numpy as np
import pyarrow.csv

model = joblib.load(sys.argv[1])
table = pyarrow.csv.read_csv(sys.argv[2])
rows = table.to_pandas() if hasattr(model, "feature_names_in_") else np.asarray(table.to_tensor())
pyarrow.csv.write_csv(pyarrow.table({"prediction": model.predict(rows)}), sys.argv[3])
