"""Tests of scripts/evidence, on a small tree and results of their own."""

import json
import shutil
import subprocess
import tempfile
import tomllib
import unittest
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
RUNTIME = {"kind": "emulated", "vendor": "hip", "version": "6.3", "driver_version": "6.3", "profile": "", "fault": ""}
VERDICTS = {"ipc.a": "pass", "ipc.b": "fail", "ipc.c": "warn", "ipc.d": "skip"}
SPEC = """
[[requirement]]
id = "IPC-001"
cuda = { level = "documented" }
hip = { level = "observed", note = "The source gives another code." }

[[requirement]]
id = "IPC-002"
cuda = { level = "documented", note = "Only of CUDA." }
hip = { level = "documented" }
"""


def case(name: str, verdict: str, **members: Any) -> dict[str, Any]:
    return {"name": name, "verdict": verdict, "labels": ["conformance", "ipc"]} | members


class Tree(unittest.TestCase):
    def setUp(self) -> None:
        self.root = Path(tempfile.mkdtemp(prefix="memcert evidence "))
        self.addCleanup(shutil.rmtree, self.root)
        self.file = self.root / "spec/evidence/runs/amd.toml"
        self.write("spec/ipc.toml", SPEC)
        self.write("docs/findings/lost-event.md", "# An event is lost\n")
        names = json.dumps([{"name": name} for name in VERDICTS])
        self.write("build/bin/memcert", f"#!/bin/sh\necho '{names}'\n").chmod(0o755)

    def write(self, name: str, text: str) -> Path:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    def results(self, verdicts: dict[str, str] = VERDICTS, **members: Any) -> Path:
        document = {
            "format": 1, "suite": {"commit": "0123456789ab"}, "started": "2026-01-02T03:04:05Z", "stopped": "",
            "runtime": RUNTIME, "device": {"name": 'An "emulated" GPU'},
            "cases": [case(name, verdict) for name, verdict in verdicts.items()],
        }
        return self.write("report/results.json", json.dumps(document | members)).parent

    def evidence(self, *arguments: str | Path) -> tuple[int, str]:
        command = [ROOT / "scripts/evidence", *arguments, "--root", self.root]
        command += ["--build", self.root / "build"] if arguments[0] == "check" else ["--name", "amd"]
        result = subprocess.run(command, check=False, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        return result.returncode, result.stdout

    def expect(self, status: int, text: str, *arguments: str | Path) -> str:
        actual, output = self.evidence(*arguments)
        self.assertEqual(actual, status, output)
        self.assertIn(text, output)
        return output

    def record_traced(self) -> None:
        self.expect(0, "", "add", self.results())
        self.expect(0, "ipc.c: warn", "explain", "ipc.b", "--cause", "lost-event")
        self.assertEqual(self.evidence("explain", "ipc.[acd]", "--cause", "IPC-001"), (0, ""))

    def recorded(self) -> dict[str, Any]:
        return tomllib.loads(self.file.read_text())


class Add(Tree):
    def test_it_records_the_platform_and_names_what_lacks_a_cause(self) -> None:
        self.expect(0, "\n  ipc.b: fail\n  ipc.c: warn\nThen", "add", self.results())
        self.assertEqual(self.recorded(), {
            "format": 1, "commit": "0123456789ab", "kind": "emulated", "vendor": "hip", "runtime": "6.3",
            "device": 'An "emulated" GPU', "date": "2026-01-02", "cases": VERDICTS,
        })

    def test_hardware_has_its_driver_and_the_emulation_its_profile(self) -> None:
        self.expect(0, "", "add", self.results(runtime=RUNTIME | {"kind": "vendor", "kernel_driver": "6.10.5"}))
        self.assertEqual((self.recorded()["kind"], self.recorded()["driver"]), ("hardware", "6.10.5"))
        self.file.unlink()
        preload = {"LD_PRELOAD": "libmemcert-hsa.so"}
        self.expect(0, "", "add", self.results(runtime=RUNTIME | {"profile": "two-gpus"}, environment=preload))
        self.assertEqual(self.recorded()["profile"], "two-gpus")

    def test_a_waiver_changes_nothing_and_a_flaky_case_varies(self) -> None:
        attempts = [{"verdict": "not_run", "interrupted": True}, {"verdict": "crash"}, {"verdict": "pass"}]
        cases = [case("ipc.a", "fail", waived=True), case("ipc.b", "crash", attempts=attempts)]
        self.expect(0, "ipc.b: pass or crash", "add", self.results(cases=cases))
        varying = {"verdict": "crash", "varies": ["pass", "crash"]}
        self.assertEqual(self.recorded()["cases"], {"ipc.a": "fail", "ipc.b": varying})

    def test_renewal_keeps_only_the_causes_of_unchanged_verdicts(self) -> None:
        self.record_traced()
        self.expect(0, "ipc.b: fail (lost-event) -> crash", "add", self.results(VERDICTS | {"ipc.b": "crash"}))
        kept = {"verdict": "warn", "cause": "IPC-001"}
        self.assertEqual(self.recorded()["cases"], VERDICTS | {"ipc.b": "crash", "ipc.c": kept})

    def test_new_cases_join_a_run_and_change_nothing_else(self) -> None:
        few = self.results({"ipc.b": "pass", "ipc.e": "pass"})
        self.expect(2, "adds to a recorded run", "add", few, "--new-cases")
        self.record_traced()
        before = self.recorded()
        self.expect(0, "ipc.e: not recorded -> pass", "add", self.results({"ipc.b": "pass", "ipc.e": "pass"}), "--new-cases")
        self.assertEqual(self.recorded(), before | {"cases": before["cases"] | {"ipc.e": "pass"}})
        self.expect(2, "is of runtime", "add", self.results(runtime=RUNTIME | {"version": "9.9"}), "--new-cases")

    def test_what_is_no_evidence_is_refused(self) -> None:
        node = {"runtime": RUNTIME, "device": {"name": "another"}}
        refusals: dict[str, dict[str, Any]] = {
            "the reference runtime": {"runtime": RUNTIME | {"kind": "reference"}},
            "injected fault ipc.x": {"runtime": RUNTIME | {"fault": "ipc.x"}},
            "MEMCERT_STRICT=1": {"settings": {"MEMCERT_STRICT": "1"}},
            "MEMCERT_ALLOCATOR=async": {"settings": {"MEMCERT_ALLOCATOR": "async"}},
            "LD_PRELOAD=shim.so": {"environment": {"LD_PRELOAD": "shim.so"}},
            "no usable device": {"machine_problems": [{"kind": "unreachable"}]},
            "no GPU's kernel driver": {"runtime": RUNTIME | {"kind": "vendor"}, "kernel_driver_use": "unused"},
            "its counts are not": {"counts": {"pass": 4}},
            "no attempt of ipc.a gave": {"cases": [case("ipc.a", "pass", attempts=[{"verdict": "fail"}])]},
            "unfinished: interrupted": {"stopped": "interrupted"},
            "0 of 1 cases": {"cases": [case("ipc.a", "not_run")]},
            "4 of 5 cases": {"selection": {"cases": 5}},
            "shard 1 of 2": {"selection": {"shard": {"index": 1, "count": 2}}},
            "different devices": {"nodes": [node]},
            "no conformance case": {"cases": [case("stress.a", "pass", labels=["stress"])]},
            "format is 2": {"format": 2},
            "'commit' is missing": {"suite": {}},
            "not memcert's results": {"cases": 7},
        }
        for reason, members in refusals.items():
            with self.subTest(reason):
                self.expect(2, reason, "add", self.results(**members))
                self.assertFalse(self.file.exists())
        self.expect(2, "not JSON", "add", self.write("cut.json", '{"format": 1, "ru'))
        self.expect(2, "No such file", "add", self.root / "absent")

    def test_another_kind_of_run_is_neither_renewed_nor_compared(self) -> None:
        self.record_traced()
        for key, value in {"kind": "vendor", "vendor": "cuda", "profile": "two-gpus"}.items():
            for command in ("add", "compare"):
                self.expect(2, f"the {key} of the recorded", command, self.results(runtime=RUNTIME | {key: value}))


class Compare(Tree):
    def test_every_change_is_listed_in_either_direction(self) -> None:
        self.record_traced()
        self.expect(0, "All 4 cases", "compare", self.results())
        changed = self.results({"ipc.a": "skip", "ipc.b": "pass", "ipc.c": "warn", "ipc.e": "pass"})
        self.assertEqual(self.expect(1, "", "compare", changed).splitlines()[1:-1], [
            "  ipc.a: pass -> skip", "  ipc.b: fail (lost-event) -> pass",
            "  ipc.d: skip -> missing from the results", "  ipc.e: not recorded -> pass",
        ])

    def test_a_second_run_replaces_only_a_crash(self) -> None:
        self.record_traced()
        for first, second, status in (("crash", "pass", 0), ("crash", "crash", 1), ("crash", "fail", 1), ("fail", "pass", 1)):
            again = self.write("again.json", (self.results({"ipc.a": second}) / "results.json").read_text())
            self.expect(status, "ipc.a", "compare", self.results(VERDICTS | {"ipc.a": first}), "--again", again)

    def test_a_race_may_give_only_its_own_verdicts(self) -> None:
        self.record_traced()
        self.expect(2, "must hold fail", "explain", "ipc.b", "--cause", "lost-event", "--varies", "pass,crash")
        self.expect(0, "", "explain", "ipc.b", "--cause", "lost-event", "--varies", "pass,fail")
        self.expect(1, "ipc.b: pass or fail", "compare", self.results(VERDICTS | {"ipc.b": "crash"}))
        self.expect(0, "", "compare", self.results(VERDICTS | {"ipc.b": "pass"}))
        self.expect(0, "No verdict has changed", "add", self.results(VERDICTS | {"ipc.b": "pass"}))
        self.expect(0, "", "compare", self.results())

    def test_an_unknown_run_or_a_faulty_file_is_bad_input(self) -> None:
        self.expect(2, "no recorded run 'amd'", "compare", self.results())
        self.record_traced()
        text = self.file.read_text()
        for old, new, reason in (
            ("format = 1", "format = 2", "'format' must be 1"), ('"skip"', '"skipped"', "ipc.d: 'skipped' is none"),
            ("cause =", "couse =", "ipc.b: an entry is"), ("[cases]", "[cases", "not TOML"),
        ):
            self.file.write_text(text.replace(old, new))
            self.expect(2, reason, "compare", self.results())

    def test_files_as_editors_save_them_are_read(self) -> None:
        self.record_traced()
        edited = self.file.read_text().replace('"pass"', '"PASS"').replace("\n", "\r\n\r\n")
        self.write(str(self.file), "\ufeff" + edited)
        results = self.write("saved.json", "\ufeff" + (self.results() / "results.json").read_text())
        self.expect(0, "All 4 cases", "compare", results)


class Check(Tree):
    def test_each_kind_of_fault_is_found(self) -> None:
        self.record_traced()
        self.expect(0, "", "check")
        text = self.file.read_text()
        for old, new, fault in (
            ('"skip"', '"timeout"', "ipc.d: its timeout has no cause"),
            ("ipc.a", "ipc.z", "ipc.z: there is no such case"),
            ("lost-event", "unwritten", "ipc.b: the cause 'unwritten' is neither"),
            ("IPC-001", "IPC-009", "ipc.c: the cause 'IPC-009' is neither"),
            ("IPC-001", "IPC-002", "ipc.c: IPC-002 has neither a 'hardware' nor a 'note' field for hip"),
            ('"fail"', '"pass"', "ipc.b: a pass takes no cause"),
        ):
            self.file.write_text(text.replace(old, new))
            self.expect(1, fault, "check")


if __name__ == "__main__":
    unittest.main()
