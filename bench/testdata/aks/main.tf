# The resources that Davit makes from cluster.yaml, with no community module to slow a plan.
terraform {
  required_providers {
    azurerm = { source = "registry.terraform.io/hashicorp/azurerm" }
  }
}

variable "clusters" { type = number }

provider "azurerm" {
  features {}
}

data "azurerm_client_config" "caller" {}

locals {
  location = "westeurope"
  zones    = ["1", "2", "3"]
  tags     = { team = "payments" }
}

resource "azurerm_resource_group" "cluster" {
  count    = var.clusters
  name     = "bench-${count.index}"
  location = local.location
  tags     = local.tags
}

resource "azurerm_virtual_network" "cluster" {
  count               = var.clusters
  name                = "bench-${count.index}"
  location            = local.location
  resource_group_name = azurerm_resource_group.cluster[count.index].name
  address_space       = ["10.20.0.0/16"]
  tags                = local.tags

  subnet {
    name                            = "nodes"
    address_prefixes                = ["10.20.0.0/17"]
    default_outbound_access_enabled = false
  }
}

resource "azurerm_user_assigned_identity" "cluster" {
  count               = var.clusters
  name                = "bench-${count.index}"
  location            = local.location
  resource_group_name = azurerm_resource_group.cluster[count.index].name
  tags                = local.tags
}

locals {
  roles = "/subscriptions/${data.azurerm_client_config.caller.subscription_id}/providers/Microsoft.Authorization/roleDefinitions"
}

resource "azurerm_role_assignment" "network" {
  count              = var.clusters
  scope              = azurerm_virtual_network.cluster[count.index].id
  role_definition_id = "${local.roles}/4d97b98b-1d4f-4787-a291-c67834d212e7" # Network Contributor
  principal_id       = azurerm_user_assigned_identity.cluster[count.index].principal_id
  principal_type     = "ServicePrincipal"
}

resource "azurerm_kubernetes_cluster" "cluster" {
  count                     = var.clusters
  name                      = "bench-${count.index}"
  location                  = local.location
  resource_group_name       = azurerm_resource_group.cluster[count.index].name
  dns_prefix                = "bench-${count.index}"
  kubernetes_version        = "1.33"
  local_account_disabled    = true
  oidc_issuer_enabled       = true
  workload_identity_enabled = true
  tags                      = local.tags

  identity {
    type         = "UserAssigned"
    identity_ids = [azurerm_user_assigned_identity.cluster[count.index].id]
  }

  azure_active_directory_role_based_access_control {
    azure_rbac_enabled = true
    tenant_id          = data.azurerm_client_config.caller.tenant_id
  }

  network_profile {
    network_plugin      = "azure"
    network_plugin_mode = "overlay"
    pod_cidr            = "10.244.0.0/16"
    service_cidr        = "172.20.0.0/16"
    dns_service_ip      = "172.20.0.10"
  }

  auto_scaler_profile {
    expander = "least-waste"
  }

  default_node_pool {
    name            = "general"
    vm_size         = "Standard_D2s_v6"
    node_count      = 3
    os_disk_size_gb = 128
    zones           = local.zones
    vnet_subnet_id  = one(azurerm_virtual_network.cluster[count.index].subnet).id
    tags            = local.tags

    upgrade_settings {
      max_surge = "1"
    }
  }

  depends_on = [azurerm_role_assignment.network]
}

resource "azurerm_role_assignment" "creator" {
  count              = var.clusters
  scope              = azurerm_kubernetes_cluster.cluster[count.index].id
  role_definition_id = "${local.roles}/b1ff04bb-8a4e-4dc4-8eb5-8693973ce19b" # Azure Kubernetes Service RBAC Cluster Admin
  principal_id       = data.azurerm_client_config.caller.object_id
}

resource "azurerm_kubernetes_cluster_node_pool" "batch" {
  count                 = var.clusters
  name                  = "batch"
  kubernetes_cluster_id = azurerm_kubernetes_cluster.cluster[count.index].id
  vm_size               = "Standard_D8ls_v6"
  auto_scaling_enabled  = true
  min_count             = 0
  max_count             = 20
  priority              = "Spot"
  eviction_policy       = "Delete"
  os_disk_size_gb       = 128
  zones                 = local.zones
  vnet_subnet_id        = one(azurerm_virtual_network.cluster[count.index].subnet).id
  node_labels           = { workload = "batch", "kubernetes.azure.com/scalesetpriority" = "spot" }
  node_taints           = ["batch=true:NoSchedule", "kubernetes.azure.com/scalesetpriority=spot:NoSchedule"]
  tags                  = local.tags
}
