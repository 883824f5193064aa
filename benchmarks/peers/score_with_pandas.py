"""A batch job as users write it: score_with_pandas.py MODEL IN OUT."""

import sys

import joblib
import pandas as pd

model = joblib.load(sys.argv[1])
table = pd.read_csv(sys.argv[2], keep_default_na=False, na_values=[""])
rows = table if hasattr(model, "feature_names_in_") else table.to_numpy()
pd.DataFrame({"prediction": model.predict(rows)}).to_csv(sys.argv[3], index=False)
