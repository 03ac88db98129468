# A cluster as someone who has never heard of Davit would write it. What a destroy should remove is named "adopted".
terraform {
  required_providers {
    azurerm = { source = "registry.terraform.io/hashicorp/azurerm" }
  }
}

provider "azurerm" {
  features {}
}

variable "workers" {
  default = 2
}

resource "azurerm_resource_group" "this" {
  name     = "platform"
  location = "westeurope"
}

resource "azurerm_virtual_network" "this" {
  name                = "shared"
  location            = azurerm_resource_group.this.location
  resource_group_name = azurerm_resource_group.this.name
  address_space       = ["10.60.0.0/16"]
}

resource "azurerm_subnet" "this" {
  name                 = "Kubernetes"
  resource_group_name  = azurerm_resource_group.this.name
  virtual_network_name = azurerm_virtual_network.this.name
  address_prefixes     = ["10.60.0.0/20"]
}

resource "azurerm_kubernetes_cluster" "adopted" {
  name                      = "legacy"
  location                  = azurerm_resource_group.this.location
  resource_group_name       = azurerm_resource_group.this.name
  dns_prefix                = "legacy"
  sku_tier                  = "Standard"
  automatic_upgrade_channel = "patch"
  azure_policy_enabled      = true
  tags                      = { team = "legacy" }

  identity {
    type = "SystemAssigned"
  }

  network_profile {
    network_plugin = "azure"
    network_policy = "calico"
  }

  auto_scaler_profile {
    scan_interval       = "30s"
    scale_down_unneeded = "15m"
  }

  default_node_pool {
    name                 = "system"
    vm_size              = "Standard_D2s_v5"
    vnet_subnet_id       = azurerm_subnet.this.id
    auto_scaling_enabled = true
    min_count            = 1
    max_count            = 3

    upgrade_settings {
      max_surge = "10%"
    }
  }

  lifecycle {
    ignore_changes = [
      tags["davit-id"], tags["davit-format"], tags["davit-cluster"], tags["davit-owner"], tags["davit-resource"], tags["davit-adopted"], tags["davit-zones"],
      default_node_pool[0].tags, default_node_pool[0].node_labels["davit.dev/pool"],
    ]
  }
}

resource "azurerm_kubernetes_cluster_node_pool" "adopted_workers" {
  name                  = "workers"
  kubernetes_cluster_id = azurerm_kubernetes_cluster.adopted.id
  vm_size               = "Standard_D4s_v5"
  vnet_subnet_id        = azurerm_subnet.this.id
  node_count            = var.workers
  max_pods              = 50
  node_labels           = { tier = "web" }
  node_taints           = ["tier=web:PreferNoSchedule"]
  tags                  = { team = "legacy" }

  kubelet_config {
    cpu_manager_policy = "static"
  }

  upgrade_settings {
    max_surge                = "33%"
    drain_timeout_in_minutes = 45
  }

  lifecycle {
    ignore_changes = [
      tags["davit-id"], tags["davit-format"], tags["davit-cluster"], tags["davit-owner"], tags["davit-resource"], node_labels["davit.dev/pool"],
    ]
  }
}
