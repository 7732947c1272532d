FROM python:3.11.14-slim-bookworm

COPY requirements.txt /tmp/
RUN pip install --no-cache-dir -r /tmp/requirements.txt

COPY . /tmp/source
RUN pip install --no-cache-dir --no-deps /tmp/source \
    && rm -r /tmp/source \
    && useradd --system --uid 10001 --user-group --home-dir /var/lib/spiderops spiderops \
    && install -d -o spiderops -g spiderops -m 700 /var/lib/spiderops

USER spiderops
WORKDIR /var/lib/spiderops
ENV SPIDEROPS_PRODUCTION=1 SPIDEROPS_STATE_DIR=/var/lib/spiderops PYTHONUNBUFFERED=1
CMD ["spiderops", "--help"]
