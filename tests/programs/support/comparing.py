"""Running `nodelag compare`."""

import json

from .command import EXIT_OF_VERDICT


def stream(reports):
    return "".join(json.dumps(report) + "\n" for report in reports)


def result_of(process):
    """The JSON of a comparison, whose exit status must match its verdict."""
    result = json.loads(process.stdout)
    assert process.returncode == EXIT_OF_VERDICT[result["verdict"]]
    return result


def compare(cli, reports, *options):
    process = cli.run("compare", "--json", *options, "-", input=stream(reports))
    assert process.stderr == ""
    return result_of(process)


def compare_text(cli, reports, *options):
    return cli.run("compare", *options, "-", input=stream(reports)).stdout


def named(result):
    return [outlier["host"] for outlier in result["outliers"]]


def reasons(result):
    return {outlier["host"]: [reason["id"] for reason in outlier["reasons"]]
            for outlier in result["outliers"]}
