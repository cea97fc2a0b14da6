"""Airflow DAGs. Point `AIRFLOW__CORE__DAGS_FOLDER` here."""
