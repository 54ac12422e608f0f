# Each file in reference/ is a table: {{ source('reference', 'countries') }}. It is read where it is, with no loading.
apiVersion: hoptimator.linkedin.com/v1alpha1
kind: Database
metadata:
  name: reference
spec:
  url: file:reference
