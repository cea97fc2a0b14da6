FROM python:3.11-slim

# The owner of the store's folder on the host.
ARG USER_ID=1000
RUN useradd --create-home --uid "$USER_ID" motionmill \
 && install -d -o motionmill /opt/airflow /opt/airflow/logs /opt/weights

WORKDIR /opt/motionmill
# First, and alone, so that a change of code does not install torch again.
COPY requirements.txt .
RUN pip install --no-cache-dir --requirement requirements.txt
COPY --chown=motionmill . .
RUN pip install --no-cache-dir --constraint requirements.txt '.[airflow]'

USER motionmill
WORKDIR /opt/airflow
CMD ["airflow", "version"]
