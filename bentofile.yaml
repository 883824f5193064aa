service: "svmserve.service.app:SvmService"
# Without this list, a bento would take .env and any training data along.
include:
  - "/*.py"
  - "/batch/**"
  - "/cli/**"
  - "/compute/**"
  - "/models/**/*.py"
  - "/monitoring/**"
  - "/pages/**"
  - "/service/**"
  - "/tables/**/*.py"
  - "/training/**"
  - "/LICENSE"
  - "/README.md"
  - "/py.typed"
  - "/pyproject.toml"
python:
  packages: ["."]
  lock_packages: false
envs:
  - name: BENTOML_DO_NOT_TRACK
    value: "true"
