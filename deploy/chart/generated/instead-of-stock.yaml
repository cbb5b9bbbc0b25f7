# Generated from deploy/overlays/instead-of-stock by `make chart`. DO NOT EDIT.
{}
