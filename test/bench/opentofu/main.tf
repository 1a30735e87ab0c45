# The objects that ../environment.yaml makes. AWS_ENDPOINT_URL points the provider at the sandbox.
terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

variable "remote_vpc" {
  type = object({ id = string, cidr = string, route_table_id = string })
}

provider "aws" {
  region                  = "eu-west-1"
  skip_metadata_api_check = true
  default_tags {
    tags = { cluster = "bench" }
  }
}

locals {
  zones = { eu-west-1a = 0, eu-west-1b = 1, eu-west-1c = 2 }
}

resource "aws_vpc" "this" {
  cidr_block           = "10.10.0.0/16"
  enable_dns_hostnames = true
}

resource "aws_subnet" "private" {
  for_each          = local.zones
  vpc_id            = aws_vpc.this.id
  availability_zone = each.key
  cidr_block        = cidrsubnet(aws_vpc.this.cidr_block, 3, each.value)
}

resource "aws_subnet" "public" {
  for_each          = local.zones
  vpc_id            = aws_vpc.this.id
  availability_zone = each.key
  cidr_block        = cidrsubnet(aws_vpc.this.cidr_block, 5, 24 + each.value)
}

resource "aws_internet_gateway" "this" {
  vpc_id = aws_vpc.this.id
}

resource "aws_eip" "nat" {
  domain = "vpc"
}

resource "aws_nat_gateway" "this" {
  subnet_id     = aws_subnet.public["eu-west-1a"].id
  allocation_id = aws_eip.nat.id
  depends_on    = [aws_internet_gateway.this]
}

# Routes are inline where they can be, which costs fewer calls than a resource for each.
resource "aws_route_table" "public" {
  vpc_id = aws_vpc.this.id
  route {
    cidr_block = "0.0.0.0/0"
    gateway_id = aws_internet_gateway.this.id
  }
  route {
    cidr_block                = var.remote_vpc.cidr
    vpc_peering_connection_id = aws_vpc_peering_connection.legacy.id
  }
}

resource "aws_route_table" "private" {
  for_each = local.zones
  vpc_id   = aws_vpc.this.id
  route {
    cidr_block     = "0.0.0.0/0"
    nat_gateway_id = aws_nat_gateway.this.id
  }
  route {
    cidr_block                = var.remote_vpc.cidr
    vpc_peering_connection_id = aws_vpc_peering_connection.legacy.id
  }
}

resource "aws_route_table_association" "public" {
  for_each       = local.zones
  subnet_id      = aws_subnet.public[each.key].id
  route_table_id = aws_route_table.public.id
}

resource "aws_route_table_association" "private" {
  for_each       = local.zones
  subnet_id      = aws_subnet.private[each.key].id
  route_table_id = aws_route_table.private[each.key].id
}

resource "aws_vpc_endpoint" "s3" {
  vpc_id          = aws_vpc.this.id
  service_name    = "com.amazonaws.eu-west-1.s3"
  route_table_ids = [for table in aws_route_table.private : table.id]
}

resource "aws_vpc_ipv4_cidr_block_association" "storage" {
  vpc_id     = aws_vpc.this.id
  cidr_block = "10.11.0.0/22"
}

resource "aws_subnet" "storage" {
  for_each          = local.zones
  vpc_id            = aws_vpc.this.id
  availability_zone = each.key
  cidr_block        = cidrsubnet(aws_vpc_ipv4_cidr_block_association.storage.cidr_block, 2, each.value)
}

resource "aws_security_group" "nfs" {
  name   = "bench-nfs"
  vpc_id = aws_vpc.this.id
  ingress {
    protocol    = "tcp"
    from_port   = 2049
    to_port     = 2049
    cidr_blocks = [aws_vpc.this.cidr_block]
  }
}

resource "aws_efs_file_system" "shared" {
  encrypted = true
}

resource "aws_efs_mount_target" "shared" {
  for_each        = local.zones
  file_system_id  = aws_efs_file_system.shared.id
  subnet_id       = aws_subnet.storage[each.key].id
  security_groups = [aws_security_group.nfs.id]
}

resource "aws_vpc_peering_connection" "legacy" {
  vpc_id      = aws_vpc_ipv4_cidr_block_association.storage.vpc_id
  peer_vpc_id = var.remote_vpc.id
  auto_accept = true
}

resource "aws_route" "peering" {
  for_each = {
    out  = { table = aws_vpc.this.main_route_table_id, to = var.remote_vpc.cidr }
    back = { table = var.remote_vpc.route_table_id, to = aws_vpc.this.cidr_block }
  }
  route_table_id            = each.value.table
  destination_cidr_block    = each.value.to
  vpc_peering_connection_id = aws_vpc_peering_connection.legacy.id
}

resource "aws_iam_role" "cluster" {
  name = "bench-cluster"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Principal = { Service = "eks.amazonaws.com" }, Action = "sts:AssumeRole" }]
  })
}

resource "aws_iam_role_policy_attachment" "cluster" {
  role       = aws_iam_role.cluster.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonEKSClusterPolicy"
}

resource "aws_eks_cluster" "this" {
  name     = "bench"
  version  = "1.33"
  role_arn = aws_iam_role.cluster.arn
  access_config {
    authentication_mode                         = "API_AND_CONFIG_MAP"
    bootstrap_cluster_creator_admin_permissions = true
  }
  vpc_config {
    subnet_ids              = [for subnet in aws_subnet.private : subnet.id]
    endpoint_private_access = true
  }
  zonal_shift_config {
    enabled = false
  }
  depends_on = [aws_iam_role_policy_attachment.cluster]
}

# The provider waits until an add-on is healthy, and CoreDNS needs nodes for that.
resource "aws_eks_addon" "this" {
  for_each     = toset(["vpc-cni", "kube-proxy", "coredns"])
  cluster_name = aws_eks_cluster.this.name
  addon_name   = each.key
  depends_on   = [aws_cloudformation_stack.pool]
}

data "aws_ssm_parameter" "image" {
  name = "/aws/service/eks/optimized-ami/1.33/amazon-linux-2023/x86_64/standard/recommended/image_id"
}

resource "aws_cloudformation_stack" "pool" {
  for_each     = { system = 3, workers = 10 }
  name         = "bench-${each.key}"
  capabilities = ["CAPABILITY_IAM"]
  template_body = jsonencode(yamldecode(templatefile("${path.module}/node-pool.yaml.tftpl", {
    pool    = each.key
    max     = each.value
    image   = nonsensitive(data.aws_ssm_parameter.image.value)
    cluster = aws_eks_cluster.this
  })))
}
