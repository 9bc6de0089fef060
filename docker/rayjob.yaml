# A sweep as a job for KubeRay 1.6 or later. docs/how-to/cluster.md has the steps.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: fer-bench
spec:
  entrypoint: fer-bench run starter --data mine=/study/faces --out /study/results
  shutdownAfterJobFinishes: true
  # A new attempt resumes from the results on the volume.
  backoffLimit: 2
  rayClusterSpec:
    # The image's Ray. Unless this says 2.53 or later, the operator's probes call wget, which the image lacks.
    rayVersion: "2.61.0"
    # The operator makes a token, uses it itself, and gives it to every pod.
    authOptions: {mode: token}
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          securityContext: {runAsNonRoot: true, fsGroup: 1000}
          containers:
            - name: head
              # The pod that submits the job uses this image too.
              image: &image fer-bench
              env: [{name: FER_BENCH_CACHE, value: /study/cache}]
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
                resources: {limits: {cpu: "4", memory: 16Gi}}
