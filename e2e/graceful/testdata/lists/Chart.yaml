apiVersion: v2
name: lists
version: 1.0.0
