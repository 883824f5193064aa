import re
from html.parser import HTMLParser
from pathlib import Path

import pytest
from helpers import people, train_linear
from made_logs import DAY, START, log_feedback, log_rows

import svmserve
from svmserve.errors import InputError

MARKUP = "<img src=x>\"'</style></svg>\x1b[2J"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags = []
        self.text = ""
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.text += text


def test_logged_values_stay_text_and_every_mark_lies_within_its_chart(cli):
    table = people().rename(columns={"income": MARKUP}).replace({"yes": MARKUP, "US": MARKUP})
    first, second = train_linear(table), train_linear(table)
    for day in (0, 1, 5):
        log_rows("log", first, table[:200].assign(age=99), START + day * DAY)
        log_rows("log", second, table[200:], START + day * DAY, "canary")
    log_feedback("log", "churn", table["id"], [f"{MARKUP}!", *table["label"][1:]])

    printed = cli("monitor", "churn", "--log", "log", "-o", "page.html", "--max-drift", 0.1).out
    assert "\x1b" not in printed
    page = Page("page.html")
    assert MARKUP in page.text and "The canary churn:2 is better" in page.text
    assert not {tag for tag, _ in page.tags} & {"img", "script"}
    for tag, attributes in page.tags:
        if tag in ("rect", "circle", "line"):
            places = re.findall(r"(\S+)%", " ".join(attributes.values()))
            assert all(0 <= float(place) <= 100 for place in places)


def test_a_log_without_rows_or_with_one_has_a_page(store):
    model = train_linear()
    Path("log/predictions").mkdir(parents=True)
    svmserve.monitor("churn", "log", output="page.html")
    assert "The log has no rows of churn." in Page("page.html").text
    log_rows("log", model, people(1))
    svmserve.monitor("churn", "log", output="page.html")
    assert "Accuracy by day" in Page("page.html").text
    Path("data.csv").touch()
    with pytest.raises(InputError, match="is not replaced"):
        svmserve.monitor("churn", "log", output="data.csv")
