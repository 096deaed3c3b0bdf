"""Runs the examples of a page of the manual, against an installed tree.

    examples.py PAGE TREE FOLDER [WRAPPER...]

It turns the page into a script in FOLDER, beside the files of stand_ins.py, and runs that, through
WRAPPER if there is one. The page "help" is the command's --help.

| Block | What happens |
|---|---|
| sh | each command must succeed |
| console | the same, unless output is shown: then each such line must be in the real output |
| python | all of a page's run as one program |
| cpp | all of a page's run as the body of one `main` |
| indented | its calls of `infer` must succeed |
| after `<!-- file: NAME -->` | it is saved, for the commands that follow |
| after `<!-- not run: WHY -->` | nothing |
"""

import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import stand_ins

NO_EXAMPLES = 77
BLOCK = re.compile(
    r"(?:^<!-- (?P<mark>file|not run): (?P<argument>[^\n]*) -->\n+)?"
    r"(?:^```(?P<language>\w*)\n(?P<fenced>.*?)^```$|(?P<indented>(?:^    [^\n]*\n)+))",
    re.MULTILINE | re.DOTALL,
)
CALL = re.compile(r"^ +(?:\$ )?((?:build/bin/)?infer [a-z]+\b(?! +(?:MODEL|\[)).*)", re.MULTILINE)
PROSE = {"", "json", "text"}
COMPILE = "g++ -std=c++20 page.cc -I{0}/include -L{0}/lib -linfer -Wl,-rpath,$PWD/{0}/lib -o page"
HEADERS = "infer/infer.h algorithm cassert fstream iostream"


@dataclass
class Script:
    commands: list[str]
    files: dict[str, str]


def console_commands(text: str) -> Iterator[str]:
    for entry in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
        command, *shown = entry.replace("\\\n", "").splitlines()
        if not shown:
            yield command
            continue
        yield f"({command}) 2>&1 | tee shown.txt"
        for line in shown:
            for part in filter(None, map(str.strip, line.split("..."))):
                yield f"grep -qF -- {shlex.quote(part)} shown.txt"


def main_of(fragments: list[str]) -> str:
    """Each fragment sees the names of those before it, and may declare them again."""
    includes = [f"#include <{header}>\n" for header in HEADERS.split()]
    includes += re.findall(r"^#include .*\n", "".join(fragments), re.MULTILINE)
    body = "".join("{\n" + re.sub(r"(?m)^#include .*\n", "", text) for text in fragments)
    return "".join(includes) + "int main() " + body + "}" * len(fragments) + "\n"


def script_of(name: str, page: str, tree: str) -> Script:
    script = Script([], {})
    programs: dict[str, list[str]] = {"python": [], "cpp": []}
    for block in BLOCK.finditer(page):
        language, text = block["language"], block["fenced"]
        if block["mark"] == "not run" or language in PROSE:
            continue
        if block["indented"]:
            script.commands += CALL.findall(block["indented"].replace("\\\n", ""))
        elif block["mark"] == "file":
            script.files[block["argument"]] = text
        elif language == "sh":
            script.commands.append(text)
        elif language == "console":
            script.commands += console_commands(text)
        elif language in programs:
            programs[language].append(text)
        else:
            sys.exit(f"{name} has a {language} block that nothing runs:\n{text}")
    if blocks := programs["python"]:
        script.files["page.py"] = "\n".join([stand_ins.PYTHON.get(name, "import infer"), *blocks])
        script.commands.append("python3 page.py")
    if blocks := programs["cpp"]:
        script.files["page.cc"] = main_of([stand_ins.CPP.get(name, ""), *blocks])
        script.commands += [COMPILE.format(tree), "./page"]
    return script


def main(page: Path, tree: Path, folder: Path, wrapper: list[str]) -> int:
    if page.name == "help":
        text = subprocess.check_output([tree / "bin/infer", "--help"], text=True)
        script = Script(CALL.findall(text), {})
        assert script.commands, text
    else:
        script = script_of(page.stem, page.read_text(), tree.name)
    if not script.commands:
        return NO_EXAMPLES

    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    stand_ins.write(folder)
    for link in (tree.name, "build"):
        (folder / link).symlink_to(tree)
    for name, text in script.files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    start = f"PATH=$PWD/{tree.name}/bin:$PATH"
    (folder / "page.sh").write_text("\n".join([start, *script.commands, ""]))
    return subprocess.run([*wrapper, "bash", "-eux", "page.sh"], cwd=folder, check=False).returncode


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:4]), sys.argv[4:]))
