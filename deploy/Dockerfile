# A Beam worker with varitext and its models, which also launches the Flex Template. From the project's root:
#   docker build -f deploy/Dockerfile --build-arg KIND=cpu .     (or KIND=gpu)
# Python and Beam must be the versions of the machine that submits the job; deploy/dataflow-deploy sees to that.
ARG PYTHON=3.14
ARG BEAM=2.79.0
ARG KIND=cpu
# Later releases on PyPI are built for CUDA 13, which needs NVIDIA's driver 580. CUDA 12 runs from 525, as an L4 does.
ARG TORCH="torch<2.11"

FROM apache/beam_python${PYTHON}_sdk:${BEAM} AS beam
FROM gcr.io/dataflow-templates-base/python311-template-launcher-base:latest AS launcher

FROM python:${PYTHON}-slim AS cpu
ARG TORCH
RUN pip install --no-cache-dir --index-url https://download.pytorch.org/whl/cpu "${TORCH}"

# PyPI's torch brings CUDA's libraries. The driver is the machine's, which Dataflow mounts at /usr/local/nvidia.
FROM python:${PYTHON}-slim AS gpu
ARG TORCH
ARG TORCH_INDEX=https://pypi.org/simple
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
RUN pip install --no-cache-dir --index-url "${TORCH_INDEX}" "${TORCH}"

FROM ${KIND}
ARG BEAM
ARG EXTRAS=dataflow,excel,llm,s3
ARG ENCODER=sentence-transformers/all-MiniLM-L6-v2
ENV HF_HOME=/opt/varitext/huggingface
ENV FLEX_TEMPLATE_PYTHON_PY_FILE=/opt/varitext/launch_template.py
COPY --from=beam /opt/apache/beam /opt/apache/beam
COPY --from=launcher /opt/google/dataflow/python_template_launcher /opt/google/dataflow/python_template_launcher

COPY setup.py pyproject.toml MANIFEST.in requirements.txt README.md LICENSE /tmp/source/
COPY varitext /tmp/source/varitext
COPY transforms /tmp/source/transforms
COPY pipelines /tmp/source/pipelines
RUN pip install --no-cache-dir "apache-beam[gcp]==${BEAM}" "/tmp/source[${EXTRAS}]" && pip check && rm -r /tmp/source

# One real run fetches the encoder into the image, and proves that the image works.
RUN cd "$(mktemp -d)" && echo "The film was slow, but the story is good." > one.txt \
    && varitext run one.txt --output out --language en --device cpu --encoder "${ENCODER}" && rm -r one.txt out

# More models, with spaces between them. The variable tells the template's launcher that workers have them.
ARG MODELS=""
ENV VARITEXT_WORKER_MODELS="${MODELS}"
COPY deploy/fetch_models.py /opt/varitext/fetch_models.py
RUN python /opt/varitext/fetch_models.py ${MODELS}

COPY deploy/dataflow/launch_template.py /opt/varitext/launch_template.py
ENTRYPOINT ["/opt/apache/beam/boot"]
