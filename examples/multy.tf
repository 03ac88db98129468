# One cluster on each cloud, in Multy's format. For one cloud only: --var 'clouds=["aws"]'

variable "clouds" {
  type    = set(string)
  default = ["aws", "azure", "gcp"]
}

variable "location" {
  type    = string
  default = "eu_central_1"
}

locals {
  name = "shop"
  cidr = "10.20.0.0/16"
}

resource "multy_virtual_network" "main" {
  for_each = var.clouds

  cloud      = each.key
  location   = var.location
  name       = local.name
  cidr_block = local.cidr
}

resource "multy_subnet" "nodes" {
  for_each = var.clouds

  name               = "nodes"
  cidr_block         = cidrsubnet(local.cidr, 4, 0)
  virtual_network_id = multy_virtual_network.main[each.key].id
}

resource "multy_route_table" "outbound" {
  for_each = var.clouds

  name               = "outbound"
  virtual_network_id = multy_virtual_network.main[each.key].id

  route {
    cidr_block  = "0.0.0.0/0"
    destination = "internet"
  }
}

resource "multy_route_table_association" "nodes" {
  for_each = var.clouds

  route_table_id = multy_route_table.outbound[each.key].id
  subnet_id      = multy_subnet.nodes[each.key].id
}

resource "multy_kubernetes_cluster" "main" {
  for_each = var.clouds

  cloud              = each.key
  location           = var.location
  name               = "${local.name}-${each.key}"
  virtual_network_id = multy_virtual_network.main[each.key].id

  default_node_pool = {
    name           = "system"
    min_node_count = 3
    max_node_count = 6
    vm_size        = "general_large"
    disk_size_gb   = 50
    subnet_id      = multy_subnet.nodes[each.key].id
  }
}

resource "multy_kubernetes_node_pool" "batch" {
  for_each = multy_kubernetes_cluster.main

  cluster_id          = each.value.id
  name                = "batch"
  starting_node_count = 2
  min_node_count      = 2
  max_node_count      = 10
  vm_size             = "compute_xlarge"
  disk_size_gb        = 100
  subnet_id           = multy_subnet.nodes[each.key].id
  availability_zones  = [1, 2]
  labels              = { workload = "batch" }

  aws_overrides = {
    instance_types = ["c7i.xlarge", "c6i.xlarge"]
  }
}
