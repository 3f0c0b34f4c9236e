"""Has CMake build the extension of the Python package. docs/python.md says what that needs."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


class BuildWithCMake(build_ext):
    def build_extension(self, extension: Extension) -> None:
        folder = Path("build-pip")
        subprocess.run(["cmake", "--fresh", "-S", ".", "-B", folder, "-G", "Ninja",
                        "-DORRERY_PYTHON=ON", "-DORRERY_INSTALL=OFF",
                        f"-DPython3_EXECUTABLE={sys.executable}",
                        *shlex.split(os.environ.get("CMAKE_ARGS", ""))],
                       check=True)
        jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", str(os.cpu_count()))
        subprocess.run(["cmake", "--build", folder, "--target", "orrery_python", "-j", jobs],
                       check=True)
        target = Path(self.get_ext_fullpath(extension.name))
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(folder / "client/python/orrery" / target.name, target)


Path("build/pip").mkdir(parents=True, exist_ok=True)
setup(version=re.findall(r"project\(orrery VERSION (\S+)", Path("CMakeLists.txt").read_text())[0],
      packages=["orrery"], package_dir={"orrery": "client/python/orrery"},
      package_data={"orrery": ["py.typed", "*.pyi"]},
      ext_modules=[Extension("orrery._native", [])], cmdclass={"build_ext": BuildWithCMake},
      options={"build": {"build_base": "build/pip"}, "egg_info": {"egg_base": "build/pip"}})
