"""`train`, `evaluate` and `score` take the same inputs."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from helpers import train_linear
from saving import CSV, TABLE, save, score

TABLE = TABLE.sort_values("region")
PARTS = [TABLE[:25], TABLE[25:]]


@pytest.fixture
def check(cli):
    """That each command reads the whole table from a source."""
    model = train_linear(TABLE)

    def check(source):
        trained = train_linear(source, name="again")
        assert sorted(trained.columns) == sorted(model.columns)
        assert trained.card["data"]["rows"] == 60
        (measured,) = cli("evaluate", "churn", source, "--json").json["models"]
        assert measured["accuracy"] == model.evaluate(TABLE)["accuracy"]
        assert score(cli, source) == list(model.predict(TABLE))

    return check


def test_a_folder_as_spark_writes_it(check):
    for number, part in enumerate(PARTS):
        save(part.to_json(orient="records", lines=True), f"out/part-{number}.json")
    save("", "out/part-2.json")
    save("", "out/_SUCCESS")
    save("Rows of people.", "out/README.md")
    save("\0", "out/.part-0.json.crc")
    save(CSV, "out/_temporary/0/part-0.json")
    check("out")


def test_a_glob_of_files_whose_columns_differ_in_order(check):
    save(PARTS[0].to_csv(index=False), "a-1.csv")
    save(PARTS[1].iloc[:, ::-1].to_csv(index=False), "a-2.csv")
    save(TABLE[:0].to_csv(index=False), "a-3.csv")
    save(CSV, "b.csv")
    check("a-*.csv")


@pytest.mark.parametrize("source", ["hive", "hive/*/*.parquet"])
def test_partition_columns_come_from_the_path(check, source):
    TABLE.to_parquet("hive", partition_cols=["region"], index=False)
    check(source)


def test_a_bucket_with_folder_markers(check, s3, bucket):
    s3.put_object(Bucket=bucket, Key="rows/", Body=b"")
    s3.put_object(Bucket=bucket, Key="rows/_SUCCESS", Body=b"")
    for region, part in TABLE.groupby("region"):
        content = part.drop(columns="region").to_parquet(index=False)
        s3.put_object(Bucket=bucket, Key=f"rows/region={region}/", Body=b"")
        s3.put_object(Bucket=bucket, Key=f"rows/region={region}/0.parquet", Body=content)
    check(f"s3://{bucket}/rows")


def test_a_signed_address_is_read_and_its_query_is_not_stored(check):
    TABLE.to_parquet("rows.parquet", index=False)
    handler = partial(SimpleHTTPRequestHandler, directory=Path.cwd())
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            address = f"http://127.0.0.1:{server.server_port}/rows.parquet?sig=secret"
            check(address)
            model = train_linear(address, name=None)
        finally:
            server.shutdown()
    assert model.name == "rows"
    assert "secret" not in repr(model.card)


@pytest.mark.parametrize("source", ["lake", "lake/*.parquet"])
@pytest.mark.parametrize(
    ("log", "kind"),
    [("_delta_log/0.json", "a Delta Lake table"), ("metadata/1.metadata.json", "an Iceberg table")],
)
def test_a_table_with_a_transaction_log_is_refused_by_name(cli, source, log, kind):
    train_linear()
    save(TABLE.to_parquet(), "lake/part-0.parquet")
    save("{}", f"lake/{log}")
    for command in (["train"], ["evaluate", "churn"], ["score", "churn"]):
        assert kind in cli(*command, source).err


def test_an_error_names_the_file_among_several(cli):
    save(CSV, "parts/1.csv")
    save(CSV.replace("income", "salary"), "parts/2.csv")
    assert "2.csv has no column 'income'" in cli("train", "parts").err
