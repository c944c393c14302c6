"""Reading Prometheus's text format."""

import re
import subprocess

LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\["\\n])*)"')
SERIES = re.compile(rf"(?P<name>[\w:]+)(?:\{{(?P<labels>(?:{LABEL.pattern},?)*)\}})? (?P<value>\S+)")


def unescape(value):
    return re.sub(r"\\(.)", lambda match: "\n" if match[1] == "n" else match[1], value)


class Metrics:
    """An exposition. A repeated series fails the test, since promtool lets it pass."""

    def __init__(self, text):
        self.text = text
        self.families = {}
        assert text.endswith("\n")
        for line in text[:-1].split("\n"):
            if line.startswith("#"):
                continue
            match = SERIES.fullmatch(line)
            assert match, line
            labels = frozenset((key, unescape(value)) for key, value in LABEL.findall(match["labels"] or ""))
            family = self.families.setdefault(match["name"], {})
            assert labels not in family, f"repeated: {line}"
            family[labels] = float(match["value"])

    def series(self, name, /, **labels):
        """(labels, value) for each series of that name that has at least these labels."""
        wanted = {(key, str(value)) for key, value in labels.items()}
        return [(dict(has), value) for has, value in self.families.get(name, {}).items() if wanted <= has]

    def value(self, name, /, **labels):
        """The value of the one such series, or None if there is none."""
        values = [value for _, value in self.series(name, **labels)]
        assert len(values) <= 1
        return values[0] if values else None

    def label_values(self, name, label):
        return {labels[label] for labels, _ in self.series(name)}

    def promtool_complaints(self):
        result = subprocess.run(["promtool", "check", "metrics"], input=self.text, encoding="utf-8",
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        return result.stdout + (f"exit status {result.returncode}" if result.returncode else "")
