ARG BASE=python:3.11-slim

FROM ${BASE} AS build
ARG EXTRAS=""
COPY . /src
RUN python3 -m venv /opt/svmserve \
 && /opt/svmserve/bin/pip install --no-cache-dir --constraint /src/constraints.txt "/src${EXTRAS}"
ENV PATH=/opt/svmserve/bin:$PATH NUMBA_CACHE_DIR=/var/cache/svmserve
# Any exported models in bake/ become the image's store.
RUN svmserve compile --portable && mkdir /models && for file in /src/bake/*.svm; do \
        [ ! -e "$file" ] || svmserve import "$file" --store /models || exit; \
    done

FROM ${BASE}
COPY --from=build /opt/svmserve /opt/svmserve
COPY --from=build --chown=10001:10001 /var/cache/svmserve /var/cache/svmserve
COPY --from=build --chown=10001:10001 /models /models
ENV PATH=/opt/svmserve/bin:$PATH NUMBA_CACHE_DIR=/var/cache/svmserve HOME=/tmp \
    BENTOML_DO_NOT_TRACK=true SVMSERVE_STORE=/models SVMSERVE_HOST=0.0.0.0 SVMSERVE_WORKERS=auto
USER 10001:10001
WORKDIR /work
EXPOSE 3000
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import os, urllib.request as r; r.urlopen(f\"http://127.0.0.1:{os.environ.get('SVMSERVE_PORT', 3000)}/readyz\")"]
ENTRYPOINT ["svmserve"]
CMD ["serve"]
