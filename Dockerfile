FROM mambaorg/micromamba:2
USER root

# Detectron2 is not on PyPI. conda-forge's brings a torch of the same build: cpu or cuda129.
ARG BUILD=cpu
RUN CONDA_OVERRIDE_CUDA=12.9 micromamba create --yes --quiet --prefix /opt/python \
      --channel conda-forge "detectron2=*=$BUILD*" python=3.12 pip \
 && micromamba clean --all --yes
ENV PATH=/opt/python/bin:$PATH

# The owner of the store's folder on the host.
ARG USER_ID=1000
RUN useradd --create-home --non-unique --uid "$USER_ID" motionmill \
 && install -d -o motionmill /opt/airflow /opt/airflow/logs /opt/weights

WORKDIR /opt/motionmill
COPY --chown=motionmill . .
RUN grep -vE '^(torch|setuptools|sympy|mpmath)' requirements.txt > /tmp/pins.txt \
 && pip install --no-cache-dir --constraint /tmp/pins.txt '.[airflow]'

USER motionmill
WORKDIR /opt/airflow
ENTRYPOINT []
CMD ["airflow", "version"]
