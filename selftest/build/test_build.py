"""Tests of the build logic and of the scripts, against stand-ins for the programs that they call."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class Scratch(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(tempfile.mkdtemp(prefix="memcert build ")).resolve()
        self.addCleanup(shutil.rmtree, self.scratch)

    def program(self, name: str, body: str) -> Path:
        path = self.scratch / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return path

    def execute(self, *command: str | Path, **environment: str) -> tuple[int, str]:
        """Gives the exit status, and the output with CMake's line wrapping undone."""
        result = subprocess.run(
            command, env=os.environ | environment, cwd=self.scratch, check=False, text=True,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        )
        return result.returncode, " ".join(result.stdout.split())


class Discovery(Scratch):
    def discover(self, body: str) -> tuple[int, str]:
        binary = self.program("tree/bin/memcert-unit", body)
        output = self.scratch / "tree/share/memcert/tests/memcert-unit.cmake"
        output.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / "cmake/templates/InstalledTests.cmake", self.scratch / "tree/CTestTestfile.cmake")
        script = ROOT / "cmake/scripts/DiscoverCases.cmake"
        return self.execute("cmake", f"-DBINARY={binary}", f"-DOUTPUT={output}", "-P", script)

    def test_a_moved_tree_keeps_its_tests(self) -> None:
        cases = [
            {"name": "heap.a", "labels": ["conformance", "heap"], "file": "odd {name}; [1]/a.cpp"},
            {"name": "accounting.b", "labels": ["exclusive"], "file": "b.cpp"},
        ]
        self.assertEqual(self.discover(f"echo {shlex.quote(json.dumps(cases))}"), (0, ""))
        moved = (self.scratch / "tree").rename(self.scratch / "moved")

        tests = json.loads(self.execute("ctest", "--test-dir", moved, "--show-only=json-v1")[1])["tests"]
        binary = str(moved / "bin/memcert-unit")
        self.assertEqual([test["command"] for test in tests], [[binary, "heap.a"], [binary, "accounting.b"]])
        shared, exclusive = ({entry["name"]: entry["value"] for entry in test["properties"]} for test in tests)
        self.assertEqual(shared["LABELS"], ["conformance", "heap"])
        self.assertEqual(shared["SKIP_RETURN_CODE"], 4)
        self.assertNotIn("RUN_SERIAL", shared)
        self.assertTrue(exclusive["RUN_SERIAL"])

    def test_the_cases_of_a_run_share_a_name_that_no_other_run_has(self) -> None:
        cases = json.dumps([{"name": name, "labels": []} for name in ("heap.a", "heap.b")])
        body = f'if [ "$1" = --memcert-cases ]; then echo {shlex.quote(cases)}; exit; fi'
        self.assertEqual(self.discover(f'{body}; test -d Testing/Temporary && echo "$MEMCERT_CTEST_RUN" >>runs'), (0, ""))
        for _ in range(2):
            self.assertEqual(self.execute("ctest", "--test-dir", self.scratch / "tree")[0], 0)
        first, second, third, fourth = (self.scratch / "tree/runs").read_text().split()
        self.assertEqual((first, third), (second, fourth))
        self.assertNotEqual(first, third)

    def test_a_binary_that_cannot_list_fails_the_build_and_leaves_no_old_tests(self) -> None:
        self.assertEqual(self.discover("""echo '[{"name": "heap.a", "labels": []}]'""")[0], 0)
        status, output = self.discover("echo no such requirement >&2; exit 1")
        self.assertNotEqual(status, 0)
        self.assertIn("no such requirement", output)
        self.assertEqual(list((self.scratch / "tree/share/memcert/tests").iterdir()), [])


class Backend(Scratch):
    def configure(self, *options: str, hip_platform: str = "") -> tuple[int, str]:
        """Configures as on a machine with neither toolkit."""
        no_toolkit = ("-DMEMCERT_NVCC=OFF", "-DMEMCERT_HIPCC=OFF")
        return self.execute("cmake", "-S", ROOT, "-B", ".", *no_toolkit, *options, HIP_PLATFORM=hip_platform, CUDACXX="")

    def test_no_toolkit_says_how_to_get_one(self) -> None:
        status, output = self.configure()
        self.assertNotEqual(status, 0)
        self.assertRegex(output, "neither nvcc nor hipcc.*scripts/setup.*ROCm")

    def test_a_bad_name_lists_the_good_ones(self) -> None:
        status, output = self.configure("-DMEMCERT_BACKEND=rocm")
        self.assertNotEqual(status, 0)
        self.assertIn("'rocm'; it must be auto, cuda or hip", output)

    def test_hip_on_nvidia_means_cuda(self) -> None:
        _, output = self.configure("-DMEMCERT_BACKEND=HIP", hip_platform="nvidia")
        self.assertIn("The back end is cuda (HIP_PLATFORM=nvidia", output)


class Setup(Scratch):
    def fetch_nvcc(self, driver: str, compute_capability: str) -> str:
        """Runs a copy of the script on a machine whose nvcc is too old, where micromamba only repeats its arguments."""
        for folder in ("scripts", "cmake"):
            shutil.copytree(ROOT / folder, self.scratch / folder, dirs_exist_ok=True)
        nvcc = self.program("bin/nvcc", "echo 'Cuda compilation tools, release 11.8, V11.8.89'")
        self.program("bin/micromamba", 'echo "micromamba $*"')
        banner = f"| Driver Version: 1.2  CUDA Version: {driver} |"
        self.program("bin/nvidia-smi", f"if [ $# = 0 ]; then echo '{banner}'; else echo {compute_capability}; fi")
        path = f"{nvcc.parent}:{os.environ['PATH']}"
        return self.execute(self.scratch / "scripts/setup", "--cuda", PATH=path, CUDACXX=str(nvcc))[1]

    def test_nvcc_is_no_newer_than_the_driver(self) -> None:
        self.assertRegex(self.fetch_nvcc("12.4", "9.0"), r"micromamba create .* cuda-version>=12,<=12\.4 ")

    def test_a_gpu_before_turing_gets_cuda_12(self) -> None:
        self.assertRegex(self.fetch_nvcc("13.0", "7.0"), r"micromamba create .* cuda-version>=12,<=12\.9 ")

    def test_a_driver_too_old_is_named(self) -> None:
        self.assertIn("driver runs CUDA 11.4 at most", self.fetch_nvcc("11.4", "8.0"))


class Scripts(Scratch):
    def certify(self, *options: str) -> str:
        """Runs a copy of the script, for which set-up and build do nothing and memcert only repeats its arguments."""
        shutil.copytree(ROOT / "scripts", self.scratch / "scripts", dirs_exist_ok=True)
        self.program("scripts/setup", "true")
        self.program("build/bin/memcert", 'echo "$*"')
        path = f"{self.program('bin/cmake', 'true').parent}:{os.environ['PATH']}"
        return self.execute(self.scratch / "scripts/certify", *options, PATH=path, MEMCERT_BACKEND="")[1]

    def test_certify_replaces_only_its_own_report(self) -> None:
        self.assertEqual(self.certify("-L", "heap"), f"run --out {self.scratch}/build/report --overwrite -L heap")
        for options in ("--out mine", "--out=mine", "-o mine", "-omine"):
            self.assertEqual(self.certify(*options.split()), f"run {options}")

    def test_fleet_refuses_a_folder_with_a_report_before_it_submits(self) -> None:
        (self.scratch / "index.html").touch()
        self.assertEqual(
            self.execute(ROOT / "scripts/fleet", "--out", ".", "--shards", "2"),
            (2, "memcert-fleet: . already holds index.html; choose another folder"),
        )


if __name__ == "__main__":
    unittest.main()
