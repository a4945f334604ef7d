import runpy
from pathlib import Path

from setuptools import find_packages, setup

HERE = Path(__file__).parent
EXTRAS = {
    "dataflow": ["apache-beam[gcp]", "gcsfs>=2026.12"],
    "excel": ["python-calamine>=0.12"],
    "gcs": ["gcsfs>=2026.12"],
    "lexicon": ["better-profanity", "lemminflect", "symspellpy", "vaderSentiment"],
    "llm": ["openai>=3.80"],
    "s3": ["s3fs>=2027.1"],
    "train": ["accelerate>=1.16", "datasets>=5.3", "pandas>=3.1.2"],
}
EXTRAS["test"] = [
    *(package for extra in ("excel", "gcs", "lexicon", "llm", "s3", "train") for package in EXTRAS[extra]),
    *["duckdb", "hypothesis", "moto[server]", "mypy", "openpyxl", "playwright", "pytest", "ruff", "scikit-learn>=1.10"],
    *["gguf", "import-linter", "sentence-transformers"],
]
EXTRAS["benchmarks"] = [*EXTRAS["test"], "augmenty", "nlpaug", "setfit"]

setup(
    name="varitext",
    version=runpy.run_path(str(HERE / "varitext/__init__.py"))["__version__"],
    description="Text augmentation as a data pipeline",
    long_description=(HERE / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.14",
    packages=find_packages(include=["varitext*", "transforms*", "pipelines*"]),
    include_package_data=True,
    install_requires=(HERE / "requirements.txt").read_text(encoding="utf-8").splitlines(),
    extras_require=EXTRAS,
    entry_points={"console_scripts": ["varitext = pipelines.cli:main"]},
)
