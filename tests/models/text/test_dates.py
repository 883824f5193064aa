from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from svmserve.models.text.dates import AmbiguousDateError, DateSpelling

DAY_FORMS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y-%b-%d", "%Y年%m月%d日"),
    *("%d/%m/%Y", "%d-%m-%y", "%d.%m.%Y", "%d %B %Y", "%d-%b-%y", "%d%b%Y"),
    *("%B %d, %Y", "%A, %B %d, %Y", "%b. %d %Y"),
)
TIME_FORMS = (
    *("%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S.%f", "%Y-%m-%dT%H:%M:%SZ", "%Y%m%dT%H%M%S"),
    *("%d/%m/%Y %I:%M:%S %p", "%a, %d %b %Y %H:%M:%S GMT", "%a %b %d %H:%M:%S +0000 %Y"),
    "%d/%b/%Y:%H:%M:%S +0000",
)
MOMENTS = st.datetimes(datetime(1969, 1, 1), datetime(2068, 12, 31))


def seconds(*moment):
    return (datetime(*moment) - datetime(1970, 1, 1)) // timedelta(seconds=1)


@given(MOMENTS)
def test_every_spelling_gives_the_same_moment(moment):
    read = DateSpelling(day_first=True, utc=True).seconds
    for forms, fields in ((DAY_FORMS, 3), (TIME_FORMS, 6)):
        found = {form: read(moment.strftime(form)) for form in forms}
        assert found == dict.fromkeys(forms, seconds(*moment.timetuple()[:fields]))


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("March 1st, 2024 at 5pm", (2024, 3, 1, 17)),
        ("1 Sept 2024 12:05 a.m.", (2024, 9, 1, 0, 5)),
        ("25/4/24", (2024, 4, 25)),
        ("4/25/24", (2024, 4, 25)),
        ("4/4/24", (2024, 4, 4)),
        ("3.4.2024", (2024, 4, 3)),
        ("2024-03", (2024, 3, 1)),
        ("1709251200", (2024, 3, 1)),
        ("1709251200500", (2024, 3, 1)),
    ],
)
def test_a_date_that_can_mean_one_thing_needs_no_order(text, moment):
    assert DateSpelling().seconds(text) == seconds(*moment)


def test_the_order_is_never_guessed_or_swapped():
    with pytest.raises(AmbiguousDateError):
        DateSpelling().seconds("3/4/2024")
    assert DateSpelling(day_first=False).seconds("3/4/2024") == seconds(2024, 3, 4)
    with pytest.raises(ValueError, match="with the month first"):
        DateSpelling(day_first=False).seconds("25/4/2024")


def test_an_offset_counts_only_where_training_had_offsets():
    text = "2024-03-01T00:30+02:00"
    assert DateSpelling(utc=True).seconds(text) == seconds(2024, 2, 29, 22, 30)
    assert DateSpelling(utc=False).seconds(text) == seconds(2024, 3, 1, 0, 30)


@pytest.mark.parametrize(
    "text", ["5", "soon", "2024-02-30", "1 Foo 2024", "2024-01-01 13pm", "9" * 99]
)
def test_what_is_no_date_is_refused(text):
    with pytest.raises(ValueError, match="is not a date"):
        DateSpelling().seconds(text)


@pytest.mark.parametrize(
    ("clock", "hour"),
    [("12:05 AM", 0), ("0:05 am", 0), ("11:05 PM", 23), ("12:05 PM", 12), ("12:05 GMT", 12)],
)
def test_a_day_that_was_read_before_takes_any_clock(clock, hour):
    spelling = DateSpelling()
    assert spelling.seconds("31 March 2024 1:00 PM") == seconds(2024, 3, 31, 13)
    assert spelling.seconds(f"31 March 2024 {clock}") == seconds(2024, 3, 31, hour, 5)


@pytest.mark.parametrize("clock", ["13:05 PM", "24:00", "18:60", "18:30:60", "18:30:00:00"])
def test_a_day_that_was_read_before_refuses_a_wrong_clock(clock):
    spelling = DateSpelling()
    assert spelling.seconds("2024-03-31 18:30") == seconds(2024, 3, 31, 18, 30)
    with pytest.raises(ValueError, match=f"'2024-03-31 {clock}' is not a date"):
        spelling.seconds(f"2024-03-31 {clock}")


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-01T18:30:00+01:00[Europe/Paris]",
        "Fri Mar 01 2024 18:30:00 GMT+0100 (Central European Standard Time)",
        "2024-03-01 18:30:00 +0100 CET",
    ],
)
def test_the_name_of_a_zone_may_follow_its_offset(text):
    assert DateSpelling(utc=True).seconds(text) == seconds(2024, 3, 1, 17, 30)
