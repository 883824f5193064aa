"""Text as users write it with scikit-learn, on the features that svmserve uses.

text_pipeline.py train TABLE MODEL    a five-fold search over four values of C
text_pipeline.py fit TABLE MODEL      one fit
text_pipeline.py score MODEL IN OUT   a batch job
text_pipeline.py time MODEL IN ROWS   prints the seconds that `predict` takes
"""

import sys

import joblib
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC
from timing import best_time


def pipeline():
    shared = {"sublinear_tf": True, "min_df": 2}
    words = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+", **shared)
    grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), **shared)
    return make_pipeline(make_union(words, grams), LinearSVC(C=0.5))


def read(path):
    return pd.read_csv(path, keep_default_na=False)


def train(table, out):
    search = GridSearchCV(pipeline(), {"linearsvc__C": [0.25, 0.5, 1, 2]}, cv=5, n_jobs=-1)
    rows = read(table)
    joblib.dump(search.fit(rows.text, rows.label).best_estimator_, out)


def fit(table, out):
    rows = read(table)
    joblib.dump(pipeline().fit(rows.text, rows.label), out)


def score(model, table, out):
    predictions = joblib.load(model).predict(read(table).text)
    pd.DataFrame({"prediction": predictions}).to_csv(out, index=False)


def time(model, table, rows):
    predict = joblib.load(model).predict
    texts = read(table).text[: int(rows)].tolist()
    print(best_time(lambda: predict(texts)))


if __name__ == "__main__":
    {"train": train, "fit": fit, "score": score, "time": time}[sys.argv[1]](*sys.argv[2:])
