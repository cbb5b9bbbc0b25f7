# Generated from deploy/overlays/beside-stock by `make chart`. DO NOT EDIT.
ClusterRole/cascadegc-namespaces: null
ClusterRoleBinding/cascadegc-namespaces: null
