# A sweep as a KubeRay job. docs/cluster.md has the steps.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: fer-bench
spec:
  entrypoint: fer-bench run starter --data mine=/study/faces --out /study/results
  shutdownAfterJobFinishes: true
  # A new attempt resumes from the results on the volume.
  backoffLimit: 2
  submitterPodTemplate:
    spec:
      restartPolicy: Never
      containers:
        - name: submitter
          image: &image fer-bench
          env: &environment
            - {name: RAY_AUTH_MODE, value: token}
            - name: RAY_AUTH_TOKEN
              valueFrom: {secretKeyRef: {name: fer-bench, key: token}}
            - {name: RAY_USAGE_STATS_ENABLED, value: "0"}
            - {name: RAY_USAGE_STATS_REPORT_URL, value: "http://127.0.0.1:9/"}
  rayClusterSpec:
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          securityContext: {runAsNonRoot: true, fsGroup: 1000}
          containers:
            - name: head
              image: *image
              env: *environment
              resources: {limits: {cpu: "2", memory: 8Gi}}
              volumeMounts: [{name: study, mountPath: /study}]
          volumes:
            - {name: study, persistentVolumeClaim: {claimName: fer-bench}}
    workerGroupSpecs:
      - groupName: workers
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
        template:
          spec:
            securityContext: {runAsNonRoot: true}
            containers:
              - name: worker
                image: *image
                env: *environment
                resources: {limits: {cpu: "4", memory: 16Gi}}
