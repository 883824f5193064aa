# kubectl create secret generic svmserve --from-literal=api-key="$(openssl rand -hex 32)"
# kubectl create secret generic svmserve-s3 --from-env-file=aws.env
apiVersion: apps/v1
kind: Deployment
metadata: {name: svmserve}
spec:
  selector: {matchLabels: {app: svmserve}}
  template:
    metadata: {labels: {app: svmserve}}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 35  # the pause below, and up to 25 s to drain
      containers:
        - name: svmserve
          image: svmserve:0.1.0  # yours, built with --build-arg EXTRAS=[s3]
          ports: [{name: http, containerPort: 3000}]
          # AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_DEFAULT_REGION, and any AWS_ENDPOINT_URL
          envFrom: [{secretRef: {name: svmserve-s3}}]
          env:
            - {name: SVMSERVE_STORE, value: "s3://YOUR-BUCKET/models"}
            # To keep every request's inputs and answers, and take feedback:
            # - {name: SVMSERVE_LOG_TO, value: "s3://YOUR-BUCKET/log"}
            # Kubernetes would set this to the Service's tcp:// address.
            - {name: SVMSERVE_PORT, value: "3000"}
            - name: SVMSERVE_API_KEY
              valueFrom: {secretKeyRef: {name: svmserve, key: api-key}}
          resources:  # there is one worker for each core of the limit
            requests: {cpu: "1", memory: 1Gi}
            limits: {cpu: "2", memory: 4Gi}
          startupProbe: {httpGet: {path: /livez, port: http}, periodSeconds: 2, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /livez, port: http}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: http}, timeoutSeconds: 5}
          # Keep answering until the Service has stopped sending.
          lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts: [{name: tmp, mountPath: /tmp}]
      volumes: [{name: tmp, emptyDir: {}}]
---
apiVersion: v1
kind: Service
metadata: {name: svmserve}
spec:
  selector: {app: svmserve}
  ports: [{name: http, port: 80, targetPort: http}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: svmserve}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: svmserve}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}
