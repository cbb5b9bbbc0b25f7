apiVersion: v2
name: cascadegc
description: A garbage collector for Kubernetes objects that, when in doubt, keeps the object and says why
home: https://github.com/cascadegc/cascadegc
kubeVersion: ">=1.30.0-0"
# A release sets both.
version: 0.0.0
appVersion: dev
